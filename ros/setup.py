from setuptools import setup

NAME = "streamspot_ros"

setup(
    name=NAME,
    version="0.1.0",
    packages=[NAME],
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/config", ["config/reader.yaml"]),
        (f"share/{NAME}/launch", ["launch/reader.launch.xml", "launch/bridge.launch.xml"]),
    ],
    entry_points={"console_scripts": [f"reader={NAME}.reader:main", f"bridge={NAME}.bridge:main"]},
)
